"""yet_another_wizz's half of photoz_clustering.py, which runs this in that package's environment."""

import json
import sys
import time

import numpy as np
import yaw
from astropy.cosmology import FlatLambdaCDM

folder, settings = sys.argv[1], json.loads(sys.argv[2])
start = time.process_time()
columns = {"ra_name": "RA", "dec_name": "Dec", "weight_name": "wei", "patch_name": "patch", "max_workers": 1}
unknown, reference, randoms = (
    yaw.Catalog.from_file(f"{folder}/{name}", f"{folder}/{name}.pqt", redshift_name=redshift, **columns)
    for name, redshift in {"unknown": None, "reference": "redshift", "randoms": "redshift"}.items()
)
low, high = settings["scales"]
# With h = 1, Mpc are Mpc/h.
config = yaw.Configuration.create(
    rmin=low,
    rmax=high,
    unit="Mpc",
    edges=settings["edges"],
    cosmology=FlatLambdaCDM(100, 0.31),
    max_workers=1,
)
(cross,) = yaw.crosscorrelate(config, reference, unknown, ref_rand=randoms)
(auto,) = yaw.autocorrelate(config, reference, randoms)
estimate = yaw.RedshiftData.from_corrfuncs(cross, auto).normalised()
result = {"density": estimate.data, "error": estimate.error, "cross": cross.sample().data}
result["seconds"] = time.process_time() - start
print(json.dumps({name: np.asarray(values).tolist() for name, values in result.items()}))
