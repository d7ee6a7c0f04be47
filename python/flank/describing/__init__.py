"""What flank says of models, saved states, campaigns, recordings and events.

Little is imported here, since `flank --help` comes this way for `wording`.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from flank.errors import FlankError

if TYPE_CHECKING:
    from flank.describing.inspection import Inspection
    from flank.files import PathLike
    from flank.signals import ReadOptions


def inspect(
    path: PathLike,
    plot: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
    options: ReadOptions | None = None,
) -> Inspection:
    """Describe whatever is at `path`. For a campaign, `plot` gets a picture of its trigger.

    `options` are for one recording; a campaign has its own.
    """
    from flank.campaign import check, load_campaign
    from flank.campaign.contents import is_campaign
    from flank.describing.campaigns import describe_campaign, describe_recording
    from flank.describing.models import describe_model
    from flank.describing.state_files import describe_state_file
    from flank.files import destinations
    from flank.model import load

    path = Path(path)
    if not path.exists():
        raise FlankError(f"{path}: no such file or folder")
    if not path.is_dir() and not is_campaign(path):
        if plot:
            raise FlankError(f"{path}: only a campaign can be plotted")
        if destinations.is_of_kind(path, destinations.STATE):
            return describe_state_file(path)
        is_model = path.suffix.lower() == ".flank" or destinations.is_of_kind(
            path, destinations.MODEL
        )
        return describe_model(load(path)) if is_model else describe_recording(path, options)
    if options and options.given():
        raise FlankError(f"{path}: for a campaign, set that under [recordings] in campaign.toml")
    campaign = load_campaign(path)
    if plot:
        destinations.check(plot, destinations.PLOT, campaign.files)
    checked = check.check_campaign(campaign, progress=progress)
    if plot:
        from flank.campaign.plot import plot_trigger

        plot_trigger(checked, plot)
    return describe_campaign(checked)
