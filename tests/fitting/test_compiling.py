import os
import subprocess
import sys

import pytest

CALLER = """
from callee import answer
from sncat.fitting.compiling import entry_point

@entry_point
def ask():
    return answer()
"""
CALLEE = """
from sncat.fitting.compiling import kernel

@kernel
def answer():
    return {}
"""


def test_cached_code_is_not_reused_after_a_change_to_a_kernel_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    for answer in (1, 22):
        (tmp_path / "callee.py").write_text(CALLEE.format(answer))
        command = [sys.executable, "-c", "import caller; print(caller.ask())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == answer


EVERY_KIND = """
from sncat.fitting.compiling import cached_njit, entry_point, pointer_to

def one():
    return 1

print(entry_point(one)() + cached_njit(nogil=True)(one)() + pointer_to(one, "int64()").ctypes())
"""


def test_code_is_compiled_where_no_cache_folder_is_writable(tmp_path):
    (tmp_path / "script.py").write_text(EVERY_KIND)
    (blocked := tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout == "3\n"
    assert done.stderr.count("NUMBA_CACHE_DIR") == 1


# The code that runs tells which node compiled it.
NODE = """
import sys
from sncat.fitting.compiling import entry_point

NODE = int(sys.argv[1])

@entry_point
def compiled_by(argument):
    return NODE

print(compiled_by(eval(sys.argv[2])))
"""


def run_node(folder, number, argument="1", **environment):
    (folder / "node.py").write_text(NODE)
    environment |= {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "node.py", str(number), argument]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("other", [{"NUMBA_CPU_NAME": "generic"}, {"argument": "1.5"}], ids=["cpu", "type"])
def test_nodes_that_compile_at_once_keep_their_own_code(other, tmp_path):
    assert "Compiling" in run_node(tmp_path, 1).stderr
    # The second node does not see the first's index, which is nevertheless the last to be written.
    indices = {path: path.read_bytes() for path in tmp_path.rglob("*.nbi")}
    for path in indices:
        path.unlink()
    assert run_node(tmp_path, 2, **other).stdout == "2\n"
    for path, content in indices.items():
        path.write_bytes(content)
    again = run_node(tmp_path, 3)
    assert (again.stdout, again.stderr) == ("1\n", "")
