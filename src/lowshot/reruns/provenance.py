"""Which software made a result."""

import json
import platform
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import lowshot
from lowshot.core.files import Json

# The folder that holds this package. A job in a conda environment does not have it on its path.
_SITE = Path(__file__).resolve().parents[2]

# Import name -> distribution, for the libraries that can change a result.
_DISTRIBUTIONS = {
    "accelerate": "accelerate",
    "matplotlib": "matplotlib",
    "numpy": "numpy",
    "open_clip": "open_clip_torch",
    "PIL": "pillow",
    "pyarrow": "pyarrow",
    "scipy": "scipy",
    "sentence_transformers": "sentence-transformers",
    "timm": "timm",
    "tokenizers": "tokenizers",
    "torch": "torch",
    "torchvision": "torchvision",
    "transformers": "transformers",
}


def _installed_commit() -> str | None:
    """pip notes the commit when it installs from a git URL."""
    for distribution in metadata.distributions(name="lowshot", path=[str(_SITE)]):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if commit := origin.get("vcs_info", {}).get("commit_id"):
            return str(commit)
    return None


def git_commit() -> str | None:
    """With `-dirty` after an edit of a checkout. None for a package installed from a wheel."""
    checkout = _SITE.parent
    if _SITE.name != "src" or not (checkout / ".git").exists():
        return _installed_commit()
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        found = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return found.stdout.strip()


def _version(distribution: str) -> str | None:
    return next((each.version for each in metadata.distributions(name=distribution)), None)


def software() -> Json:
    loaded = [name for module, name in _DISTRIBUTIONS.items() if module in sys.modules]
    return {
        "version": lowshot.__version__,
        "git_commit": git_commit(),
        "python": platform.python_version(),
        "packages": {"lowshot": lowshot.__version__} | {name: _version(name) for name in loaded},
    }
