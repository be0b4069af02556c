"""A figure, and its pixels. Laying it out and painting it take longer than its queries and its drawing."""

import gc
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from sncat.parallel import thread_count

MOST_PROCESSES = 4  # one process makes figures about as fast as two render them
FIGURES_A_PROCESS = 3  # fewer do not repay its start


class Plot(Figure):
    """A matplotlib figure. `queries` holds the SQL that it was drawn from.

    It keeps the `rcParams` that it was made under, since matplotlib makes ticks only as it renders.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        FigureCanvasAgg(self)
        self.queries: list[str] = []
        self._settings: dict[Any, Any] = {key: mpl.rcParams[key] for key in mpl.rcParams if key != "backend"}

    def encoded(self, form: str, dpi: int) -> bytes:
        """Return the contents of a file in this format."""
        file = io.BytesIO()
        with mpl.rc_context(self._settings):
            self.savefig(file, format=form, dpi=dpi)
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self.encoded("png", 120)


def rendered(figures: Iterable[Plot], count: int, dpi: int) -> list[bytes]:
    """Return a PNG of each of about `count` figures. Other processes render while this one makes the next."""
    from joblib import Parallel, delayed

    processes = max(min(thread_count(), MOST_PROCESSES, count // FIGURES_A_PROCESS), 1)
    pool = Parallel(processes, "loky", pre_dispatch="all", batch_size=1, max_nbytes=None)
    gc.freeze()  # or else each figure's garbage would cost a search through every library's objects
    try:
        return pool(delayed(_png)(figure, dpi) for figure in figures)
    finally:
        gc.unfreeze()


def _png(figure: Plot, dpi: int) -> bytes:
    """Unlike `savefig`, this draws the figure once, and not a first time for its layout."""
    file = io.BytesIO()
    with without_collection(), mpl.rc_context(figure._settings):
        figure.set_dpi(dpi)
        FigureCanvasAgg(figure).print_png(file)
    return file.getvalue()


@contextmanager
def without_collection() -> Iterator[None]:
    """Put off garbage collection, which a figure's many small objects would set off again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
