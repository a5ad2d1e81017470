"""The actions that turn inputs into stored stages. `evensky.replication.workflow` says what each needs."""
