"""The `layerwise` command: what nbgrader lacks. Each job is imported when it is asked for."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from layerwise_grader import course
from layerwise_grader.errors import UserError


def demo(args: Namespace) -> None:
    """grade a small sample class in ./layerwise-demo"""
    from layerwise_grader.demo import demo

    demo(Path("layerwise-demo").resolve())


def init(args: Namespace) -> None:
    """write a new course, ready for the nbgrader commands"""
    course.init(args.folder)
    print(
        f"Wrote a course in {args.folder.resolve()}\n"
        "From there, run: nbgrader generate_assignment '*'"
    )


def verify(args: Namespace) -> int:
    """check that the solution earns full marks and the blank notebook none"""
    from layerwise_grader.verify import verify

    return 0 if verify(course.load(), args.lessons) else 1


def kit(args: Namespace) -> None:
    """write one zip for students, with the released lessons and all that they import"""
    from layerwise_grader.kit import write_kit

    lessons = write_kit(course.load(), args.lessons, args.to)
    print(f"Wrote {args.to} ({args.to.stat().st_size / 1e6:.0f} MB) with {', '.join(lessons)}.")
    if len(lessons) > 1:
        print("Lessons give away the earlier solutions that they build on. For marked work,")
        print("hand each one out after those before it are due: layerwise kit LESSON")


def roster(args: Namespace) -> None:
    """read a class list from Excel, Canvas or Moodle into the gradebook"""
    from layerwise_grader.lms.roster import load_roster

    with course.open_gradebook(course.load()) as gradebook:
        print(load_roster(gradebook, args.file, args.id))


def collect(args: Namespace) -> int:
    """take a Canvas or Moodle bulk download into submitted/"""
    from layerwise_grader.lms.collect import collect

    coursedir = course.load()
    with course.open_gradebook(coursedir) as gradebook:
        result = collect(
            coursedir, gradebook, args.lesson, args.zip, args.worksheet, args.timezone, args.force
        )
    print(result)
    return 1 if result.left_out else 0


def grades(args: Namespace) -> None:
    """fill a lesson's scores into Canvas's gradebook file or Moodle's grading worksheet"""
    from layerwise_grader.lms.grades import fill_in

    coursedir = course.load()
    output = args.to or args.file.with_name(f"{args.file.stem}-filled.csv")
    with course.open_gradebook(coursedir) as gradebook:
        print(fill_in(coursedir, gradebook, args.lesson, args.file, output, args.column))


def report(args: Namespace) -> None:
    """write a page on how the class did"""
    from layerwise_grader.pages.report import write_report

    print(f"Wrote {write_report(course.load(), args.lesson)}")


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="layerwise", description="Run a Layerwise course, beside nbgrader.")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[Namespace], int | None]) -> ArgumentParser:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        return sub

    lesson: dict[str, Any] = {"metavar": "LESSON", "type": course.lesson_name}
    file: dict[str, Any] = {"metavar": "FILE", "type": Path}
    command(demo)
    command(init).add_argument("folder", metavar="DIR", type=Path)
    command(verify).add_argument("lessons", nargs="*", help="default: all", **lesson)

    add = command(kit).add_argument
    add("lessons", nargs="*", help="default: all in release/", **lesson)
    add("--to", default="layerwise-kit.zip", help="default: %(default)s", **file)

    add = command(roster).add_argument
    add("file", help="CSV or a workbook", **file)
    add("--id", metavar="COLUMN", help="the column that holds the students' ids")

    add = command(collect).add_argument
    add("lesson", **lesson)
    add("zip", metavar="ZIP", type=Path)
    add("--worksheet", help="Moodle's grading worksheet, for emails and lateness", **file)
    add("--timezone", metavar="ZONE", help="of the worksheet's times, such as Europe/London")
    add("--force", action="store_true", help="take this download even if it seems the older")

    command(report).add_argument("lesson", **lesson)

    add = command(grades).add_argument
    add("lesson", **lesson)
    add("file", **file)
    add("--column", metavar="TITLE", help="Canvas's assignment, if not named after the lesson")
    add("--to", help="default: beside FILE, ending in -filled.csv", **file)
    return top


def main(argv: list[str] | None = None) -> int:
    args = parser().parse_args(argv)
    try:
        return args.run(args) or 0
    except (UserError, OSError) as error:
        print(f"layerwise: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
