"""What a mirror of the datasets holds, in miniature."""

from lowshot.data.folder import DatasetFolder
from lowshot.metavl.data.questions import read_gqa, read_vqa


def _subset(questions):
    rows = [f"{n},{q.image},{q.question},{q.answer}\n" for n, q in enumerate(questions[::-2])]
    return "".join(["Unnamed: 0,image_id,question,answer\n", *rows]).encode()


def official_files(archives):
    """Path on a mirror -> content."""

    def member(folder, name):
        return DatasetFolder(archives / folder).require([name])

    def vqa(folder, start):
        names = "OpenEnded_mscoco_val2014_questions.json", "mscoco_val2014_annotations.json"
        return read_vqa(*(member(folder, start + name) for name in names), gold="first")

    tested = {
        "vqa": vqa("vqav2", "v2_"),
        "ok": vqa("okvqa", ""),
        "gqa": read_gqa(member("gqa", "val_balanced_questions.json")),
    }
    return {
        f"/{path.relative_to(archives).parts[0]}/{path.name}": path.read_bytes()
        for path in archives.rglob("*")
        if path.is_file()
    } | {f"/metavl_subsets/val_{name}_5000.csv": _subset(each) for name, each in tested.items()}
