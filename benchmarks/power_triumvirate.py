"""Time Triumvirate's monopole on the catalogue that `power.py --save FOLDER` writes.

Run it with the Python of another environment, made with `pip install triumvirate`:

    python benchmarks/power_triumvirate.py FOLDER NMESH

Mind the memory: it takes 3.6 GB at NMESH = 256, and its meshes are eight times as large at 512.
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np
from triumvirate import twopt
from triumvirate.catalogue import ParticleCatalogue
from triumvirate.dataobjs import Binning

# Its own normalisation mesh, with cells of 10 Mpc/h, outgrows 23 GB in this box. A coarser one only helps it.
twopt.CELLSIZE = 50.0
folder, nmesh = Path(sys.argv[1]), int(sys.argv[2])


def catalogue(name):
    columns = np.load(folder / f"{name}.npz")
    return ParticleCatalogue(
        *columns["positions"].T.copy(), nz=columns["nbar"], ws=columns["weight"], wc=columns["fkp"]
    )


data, randoms = catalogue("data"), catalogue("randoms")
mesh = {
    "boxsize": [6600.0] * 3,
    "ngrid": [nmesh] * 3,
    "alignment": "centre",
    "assignment": "tsc",
    "interlace": True,
}
bins = Binning("fourier", "lin", bin_min=0.0, bin_max=np.pi * nmesh / 6600, num_bins=nmesh // 4)
wall, cpu = time.perf_counter(), time.process_time()
result = twopt.compute_powspec(data, randoms, degree=0, binning=bins, sampling_params=mesh)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
print(f"Triumvirate monopole, {nmesh}^3: {wall:.1f} s, {cpu:.1f} CPU s, peak {peak:.1f} GB")
np.savetxt(folder / "triumvirate.txt", np.c_[result["keff"], result["nmodes"], result["pk_raw"].real])
