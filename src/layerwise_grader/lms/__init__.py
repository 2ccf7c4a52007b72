"""To and from Canvas, Moodle and spreadsheets: the roster, hand-ins and grades."""

from traitlets.config import Config


def configure(c: Config) -> None:
    """Set this package's nbgrader plugins: by name, so that loading the config imports none."""
    c.AssignLatePenalties.plugin_class = f"{__name__}.penalty.LatePenalty"
    c.ExportApp.plugin_class = f"{__name__}.export.CsvExport"
    c.ExchangeFactory.release_feedback = f"{__name__}.release_feedback.ReleaseFeedback"
