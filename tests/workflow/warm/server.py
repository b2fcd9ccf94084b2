"""`server.py EXECUTABLE` runs each client's command in a fork. It listens on its stdin."""

import gc
import importlib
import marshal
import os
import runpy
import signal
import socket
import sys
import tempfile

LIBRARIES = [
    "matplotlib.backends.backend_agg",
    "matplotlib.backends.backend_pdf",
    "open_clip",
    "pyarrow.parquet",
    "scipy.stats",
    "sentence_transformers",
    "snakemake.cli",
    "snakemake.report",
    "timm",
    "transformers.models.gpt2.modeling_gpt2",
]


def next_client():
    """Returns only in a fork, once for each client. Ends when the tests have."""
    tests = os.getppid()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # leaves no zombies
    with socket.socket(fileno=os.dup(0)) as listener:
        listener.settimeout(5)
        while os.getppid() == tests:
            try:
                client, _ = listener.accept()
            except TimeoutError:
                continue
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return client
            client.close()
    sys.exit()


def take_the_place_of(client):
    """Gives its arguments. A parent stays behind, to tell it how the command ended."""
    if command := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(command, 0)[1])
        client.sendall(b"%d" % (status if status >= 0 else 128 - status))
        os._exit(0)
    with client, client.makefile("rb") as request:
        *streams, folder = socket.recv_fds(client, 1, 4)[1]
        arguments, variables = marshal.load(request)
    os.fchdir(folder)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.environ.clear()
    os.environ.update(variables)
    tempfile.tempdir = None
    return arguments


def run(arguments):
    sys.path[:0] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    if arguments[0] == "-P":
        del arguments[0]
    else:
        sys.path.insert(0, "")
    flag, program, *rest = arguments
    sys.argv = [flag, *rest]
    if flag == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        assert flag == "-c", arguments
        exec(program, {"__name__": "__main__"})


if __name__ == "__main__":
    gc.disable()
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()
    gc.enable()
    sys.executable = sys.argv[1]
    run(take_the_place_of(next_client()))
