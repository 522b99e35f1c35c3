"""Training on a site's own notes. The paper is Cheligeer et al., JMIR Med Inform 2024;12:e48995."""

from models.notes.site.comparison import train_on_site
from models.notes.site.records import SiteNote, TooFewLabels

__all__ = ["SiteNote", "TooFewLabels", "train_on_site"]
