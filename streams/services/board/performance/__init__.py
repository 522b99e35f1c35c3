"""How the band, the alerts and the models have done since go-live, and when they should be looked at again."""
