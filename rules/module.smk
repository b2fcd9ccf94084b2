# What lets these rules run alike on their own, and as a `module` of another workflow.

import sys
from pathlib import Path

from snakemake.exceptions import InputFunctionException


def moves_paths(modifier):
    if modifier is None:
        return False
    return bool(modifier.prefix or modifier.modifies_prefixes) or moves_paths(
        modifier.inner_modifier
    )


if not (workflow.modifier.is_main_snakefile() or workflow.modifier.skip_configfile):
    sys.exit(
        "lowshot: the `module` statement has no `config:`, so --configfile would be ignored and "
        "the papers would run at full scale. Add `config: config`, or `config: {}` for that scale."
    )
if moves_paths(workflow.modifier.path_modifier):
    sys.exit(
        "lowshot: a module's `prefix` and `replace_prefix` cannot be used, since the results' "
        "records hold their paths. Choose the folder with the config key `run`, or with --directory."
    )

ROOT = Path(str(workflow.current_basedir)).resolve().parent
# Each `use rule` statement reads these files again. Later readings share the first one's plan.
earlier_plan = getattr(workflow, "lowshot_plan", None)
# An importer's own first rule stays its default target.
IS_DEFAULT = workflow.default_target is None


def before(method, action):
    """Makes the workflow call `action` first, whenever it calls its `method`.

    Snakemake ignores a module's `onstart`, `onsuccess` and `onerror`, an importer's would replace
    ours, and it has no hook at all between reading the rules and looking for jobs.
    """
    original = getattr(workflow, method)

    def both(*arguments):
        action()
        return original(*arguments)

    setattr(workflow, method, both)


def after(method, action):
    original = getattr(workflow, method)
    setattr(workflow, method, lambda *args, **named: (original(*args, **named), action())[0])


def without_frames(method, kind):
    """An error of this `kind` in an input function ends with its message alone."""
    original = getattr(workflow, method)

    def plainly():
        try:
            return original()
        except InputFunctionException as error:
            if isinstance(error.__context__, kind):
                sys.exit(f"lowshot: {error.__context__}")
            raise

    setattr(workflow, method, plainly)
