"""The compiled kernels. Their sources are in ``src/``."""

from pkgutil import extend_path

from probclf._kernels._sources import CHECKOUT, fingerprint

__path__ = extend_path(__path__, __name__)

try:
    from probclf._kernels.build_info import FINGERPRINT, VERSION
except ModuleNotFoundError:
    raise ImportError(
        f"probclf's kernels are not built: run 'pip install .' in {CHECKOUT}"
    ) from None

if fingerprint() not in (None, FINGERPRINT):
    raise ImportError(
        f"the installed kernels were built from other sources than those in {CHECKOUT}:"
        " reinstall with 'pip install .', or start Python in another folder"
    )

__all__ = ["VERSION"]
