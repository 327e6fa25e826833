"""Finding the official HumanML3D checkpoints in whatever the artist points at. It needs no torch."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import MotionAvatarError
from ...runtime.store import hub_model

ZIP = "humanml3d_models.zip"
RVQ = "rvq_nq6_dc512_nc512_noshare_qdp0.2"
NETWORKS = {  # the path, and the keys under which the weights may lie
    "autoencoder": (f"{RVQ}/model/net_best_fid.tar", ("net", "vq_model")),
    "masked": (
        "t2m_nlayer8_nhead6_ld384_ff1024_cdp0.1_rvq6ns/model/latest.tar",
        ("t2m_transformer", "trans"),
    ),
    "residual": ("tres_nlayer8_ld384_ff1024_rvq6ns_cdp0.2_sw/model/net_best_fid.tar", ("res_transformer",)),
    "length": ("length_estimator/model/finest.tar", ("estimator",)),
}
MEAN, STD = f"{RVQ}/meta/mean.npy", f"{RVQ}/meta/std.npy"
FILES = (*(name for name, _ in NETWORKS.values()), MEAN, STD)
LEAST_BYTES = 1000  # a clone made without Git LFS holds pointers of about 130
INSIDE = ("*/", "*/t2m/", "*/checkpoints/t2m/")  # where a folder may hold the unpacked files


@dataclass(frozen=True)
class Entry:
    """A file, or a member of a zip. It compares equal until the file is written again."""

    path: Path
    member: str | None
    size: int
    written: int

    def read(self) -> bytes:
        if self.member is None:
            return self.path.read_bytes()
        with zipfile.ZipFile(self.path) as archive:
            return archive.read(self.member)


@dataclass(frozen=True)
class Checkpoints:
    source: Path
    entries: tuple[Entry, ...]  # in the order of FILES

    def read(self, name: str) -> bytes:
        return self.entries[FILES.index(name)].read()

    def damaged(self, name: str) -> MotionAvatarError:
        return MotionAvatarError(f"The file {name} in {self.source} is damaged: download {ZIP} again.")


def check_official(path: str | Path | None) -> None:
    """Refuse at once if the checkpoints, or the CLIP model that they need, are not there."""
    find_checkpoints(path)
    hub_model("clip")


def find_checkpoints(path: str | Path | None) -> Checkpoints:
    """`path` is the zip, the folder that it unpacks to, a folder just above either, or a part of that one."""
    if not path:
        raise MotionAvatarError(f"The official MoMask needs its files: choose {ZIP} or its unpacked folder.")
    source = Path(path).expanduser()
    try:
        if not source.exists():
            raise MotionAvatarError(f"{source} does not exist: choose MoMask's {ZIP} or its unpacked folder.")
        source = source.resolve()
        found = max(_candidates(source), key=len, default={})
    except zipfile.BadZipFile as error:
        raise MotionAvatarError(f"{source} is not a whole zip file: download {ZIP} again.") from error
    except OSError as error:
        raise MotionAvatarError(f"Cannot read {source}: {str(error.strerror or error).lower()}.") from error
    if missing := [name for name in FILES if name not in found]:
        more = f", and {len(missing) - 1} more of its {len(FILES)} files" if missing[1:] else ""
        raise MotionAvatarError(f"{source} is not MoMask's humanml3d_models: it lacks {missing[0]}{more}.")
    checkpoints = Checkpoints(source, tuple(found[name] for name in FILES))
    for name in FILES:
        if found[name].size < LEAST_BYTES:
            raise checkpoints.damaged(name)
    return checkpoints


def _candidates(source: Path) -> list[dict[str, Entry]]:
    """What there is of the files at each place where they may be, nearest first."""
    if source.is_file() and source.suffix.lower() == ".zip":
        return _in_zip(source)
    below = [folder for pattern in INSIDE for folder in sorted(source.glob(pattern))]
    above = [folder for folder in source.parents if any(_leads(folder, source, name) for name in FILES)]
    found = [_in_folder(folder) for folder in (source, *below, *above)]
    return _in_zip(source / ZIP) if not any(found) and (source / ZIP).is_file() else found


def _leads(folder: Path, source: Path, name: str) -> bool:
    return (folder / name).is_relative_to(source)


def _in_folder(folder: Path) -> dict[str, Entry]:
    found = {}
    for name in FILES:
        try:
            status = (folder / name).stat()
        except OSError:  # absent, or one of the system's closed folders beside the right one
            continue
        found[name] = Entry(folder / name, None, status.st_size, status.st_mtime_ns)
    return found


def _in_zip(path: Path) -> list[dict[str, Entry]]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    tops: dict[str, dict[str, Entry]] = {}
    for member in members:
        inner = "/" + member.filename.replace("\\", "/")  # as Windows PowerShell writes them
        for name in FILES:
            if inner.endswith("/" + name):
                entry = Entry(path, member.filename, member.file_size, path.stat().st_mtime_ns)
                tops.setdefault(inner.removesuffix(name), {})[name] = entry
    return list(tops.values())
