"""`nbgrader release_feedback`: each page goes back the way that its hand-in came."""

import shutil
from fnmatch import fnmatchcase
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from nbgrader.exchange.default import ExchangeReleaseFeedback
from nbgrader.utils import notebook_hash

from layerwise_grader.lms.origins import load_origins
from layerwise_grader.standing import folders, secret_in


class ReleaseFeedback(ExchangeReleaseFeedback):
    def start(self) -> None:
        course, lesson = self.coursedir, self.coursedir.assignment_id
        handed_in = folders(course, course.submitted_directory, lesson)
        origins = load_origins(course, lesson)
        pages = {
            student: found
            for student, folder in sorted(
                folders(course, course.feedback_directory, lesson).items()
            )
            if self._is_chosen(student) and (found := sorted(folder.glob("*.html")))
        }
        if not pages:
            self.fail(
                f"There is no feedback to release. Run `nbgrader generate_feedback {lesson}`."
            )

        self.for_exchange: dict[str, Path] = {}
        for_lms: dict[str, dict[str, Path]] = {}
        by_hand = []
        for student, own in pages.items():
            work = handed_in.get(student, own[0].parent)
            if secret := secret_in(own[0].parent) or secret_in(work):
                names = {page.stem: page for page in own}
                if len(own) == 1:  # the student asks for it by the name that they gave the notebook
                    names |= {notebook.stem: own[0] for notebook in work.glob("*.ipynb")}
                for name, page in names.items():
                    self.for_exchange[notebook_hash(secret=secret, notebook_id=name)] = page
            elif origin := origins.get(student):
                named = {f"{origin.prefix}{page.stem}-feedback.html": page for page in own}
                for_lms.setdefault(origin.lms, {}).update(named)
            else:
                by_hand.append(student)

        for lms, named in for_lms.items():
            self._write_zip(lms, named)
        if by_hand:
            self.log.warning(
                "Send these students their pages from %s/ yourself, as their work came through"
                " neither the exchange nor `layerwise collect`: %s",
                course.feedback_directory,
                ", ".join(by_hand),
            )
        if self.for_exchange:  # a class without any needs no exchange
            super().start()

    def copy_files(self) -> None:
        for checksum, page in self.for_exchange.items():
            draft = Path(self.dest_path, f"{checksum}-tmp.html")
            shutil.copy(page, draft)
            draft.replace(draft.with_name(f"{checksum}.html"))
        self.log.info("Released %d pages to the exchange.", len(set(self.for_exchange.values())))

    def _is_chosen(self, student: str) -> bool:
        wanted = self.coursedir.student_id or "*"
        chosen = fnmatchcase(student, wanted.replace("[", "[[]"))  # an id may hold brackets
        return chosen and student not in self.coursedir.student_id_exclude.split(",")

    def _write_zip(self, lms: str, pages: dict[str, Path]) -> None:
        path = Path(
            self.coursedir.root, f"{self.coursedir.assignment_id}-{lms.lower()}-feedback.zip"
        )
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            for name, page in pages.items():
                archive.write(page, name)
        self.log.info(
            "Wrote %d pages to %s. Upload it to the %s assignment.", len(pages), path, lms
        )
