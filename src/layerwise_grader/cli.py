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
    print(f"Wrote a course in {args.folder}. From there, run: nbgrader generate_assignment '*'")


def verify(args: Namespace) -> int:
    """check that the solution earns full marks and the blank notebook none"""
    from layerwise_grader.verify import verify

    return 0 if verify(course.load(), args.lessons) else 1


def report(args: Namespace) -> None:
    """write a page on how the class did"""
    from layerwise_grader.report import write_report

    print(f"Wrote {write_report(course.load(), args.lesson)}")


def parser() -> ArgumentParser:
    top = ArgumentParser(prog="layerwise", description="Run a Layerwise course, beside nbgrader.")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[Namespace], int | None]) -> ArgumentParser:
        sub = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run)
        return sub

    lesson: dict[str, Any] = {"metavar": "LESSON", "type": course.lesson_name}
    command(demo)
    command(init).add_argument("folder", metavar="DIR", type=Path)
    command(verify).add_argument("lessons", nargs="*", help="default: all", **lesson)
    command(report).add_argument("lesson", **lesson)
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
