"""Every case, by name. Each module here lists those of one topic as CASES."""

import importlib
import pkgutil

CASES = {
    case.name: case
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for case in importlib.import_module(module.name).CASES
}
