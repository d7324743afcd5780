"""Writing a study's folder whole or not at all."""

import os
import shutil
from pathlib import Path

from fsmt_judge.sheets import as_csv, as_page
from fsmt_judge.study import KEY, Study
from fsmt_tools.errors import FsmtError


def write_study(study: Study, folder: Path, separator: str = ",") -> bool:
    """False if the folder holds this very study, which is left as it is.

    Nothing is ever replaced: sheets may have been filled in, and are worthless without their key.
    """
    key = study.as_json().encode()
    if (folder / KEY).is_file() and (folder / KEY).read_bytes() == key:
        (folder / KEY).touch()  # for Make
        return False
    if folder.exists() and any(folder.iterdir()):
        cause = "holds other files, and a study is never written over"
        raise FsmtError(cause, "name a new folder, or delete this one", folder)
    target = folder.resolve()
    draft = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        (sheets := draft / "sheets").mkdir(parents=True)
        for rater in study.sheets:
            (sheets / f"{rater}.csv").write_bytes(as_csv(study, rater, separator).encode())
            (sheets / f"{rater}.html").write_bytes(as_page(study, rater).encode())
        (draft / KEY).write_bytes(key)
        if target.exists():  # it may be the current folder, or have been given permissions
            sheets.rename(target / sheets.name)
            (draft / KEY).rename(target / KEY)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return True
