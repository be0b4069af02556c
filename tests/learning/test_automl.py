import importlib.util
import subprocess
import sys

import pytest

# In a process of its own, since an audit hook cannot be removed. The hook stops a call before it is made.
SEARCH = """
import os, sys

def stay_on_loopback(event, arguments):
    address = arguments[1] if event in ("socket.bind", "socket.connect", "socket.sendto") else None
    address = arguments if event == "socket.getaddrinfo" else address
    host = address[0] if isinstance(address, tuple) else None
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        print(event, host, flush=True)
        os._exit(1)

sys.addaudithook(stay_on_loopback)

import numpy as np
from sncat.learning.classifiers import Classifier, probability_of_ia
from sncat.learning.examples import Examples
from sncat.learning.storage import dump_model, load_model

features = np.random.default_rng(0).normal(size=(200, 4))
is_ia = features[:, 0] + features[:, 1] > 0
search = Classifier(method="tpot", minutes=0.5)
model = search.train(Examples.of(features[:100], is_ia[:100]), unlabelled=None, seed=1).model
p_ia = probability_of_ia(load_model(dump_model(model)), features[100:])
print(np.mean((p_ia > 0.5) == is_ia[100:]))
"""


@pytest.mark.skipif(not importlib.util.find_spec("tpot"), reason="needs the extra `tpot`")
def test_a_real_search_finds_a_pipeline_and_stays_on_loopback():
    done = subprocess.run([sys.executable, "-c", SEARCH], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert float(done.stdout.split()[-1]) > 0.6
