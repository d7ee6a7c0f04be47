"""Finds a run's default model, which may be one that knows nothing yet."""

from __future__ import annotations

from dataclasses import replace

from flank.campaign import Campaign
from flank.errors import FlankError
from flank.files import PathLike
from flank.model import Model, blank, load
from flank.model.parts import ModelParts
from flank.signals import CutLength, Setup
from flank.watching.options import Options


def loaded(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def default_model(
    given: Model | PathLike | None, options: Options, campaign: Campaign | None
) -> Model:
    """With none given, a blank one for the signals of the options, a campaign or an added model."""
    if given is not None:
        if options.describes_signals:
            raise FlankError(
                "a model knows its --channels, --sample-rate, --trigger and --repeat; "
                "leave them out, or give none for the model"
            )
        return loaded(given)
    if not options.describes_signals and campaign:
        return untrained(campaign.setup)
    if not options.describes_signals and options.add_model:
        return untrained(loaded(next(iter(options.add_model.values()))).setup)
    if not options.channels or options.sample_rate is None:
        raise FlankError("with no model, give --channels, --sample-rate and usually --trigger")
    return blank(options.channels, options.sample_rate, options.trigger, options.repeat)


def untrained(setup: Setup) -> Model:
    """A blank model of the same signals and trigger."""
    cut = setup.cut if setup.cut.repeat and setup.cut.samples else CutLength()
    return Model.build(ModelParts.blank(replace(setup, cut=cut, context=())))
