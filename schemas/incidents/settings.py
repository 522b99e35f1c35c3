"""The site file's [incidents] table."""

from schemas.section import Section


class Incidents(Section):
    pass
