"""Campaigns: folders of recordings from tools run from new."""

from flank.campaign.contents import Campaign, Recording
from flank.campaign.loader import load_campaign
from flank.campaign.writer import CampaignWriter

__all__ = ["Campaign", "CampaignWriter", "Recording", "load_campaign"]
