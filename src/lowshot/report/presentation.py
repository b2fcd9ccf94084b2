"""What every table and figure says of its run."""

from lowshot.report.settings import Labelled, Presentation

NOT_RUN, NOT_JUDGED = "not run", "not judged"


def label_of(entries: list[Labelled], key: str) -> str:
    return next((entry.label for entry in entries if entry.key == key), key)


def at_paper_scale(presentation: Presentation, full_data: bool) -> bool:
    return presentation.paper_settings and full_data and not presentation.generated_data


def run_note(presentation: Presentation, paper_scale: bool) -> str:
    parts = [f"Run: {presentation.run}."]
    if presentation.generated_data:
        parts.append("Its data is generated.")
    if not paper_scale:
        parts.append("Not at the paper's scale or settings.")
    return " ".join(parts)
