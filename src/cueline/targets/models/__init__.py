"""Models as targets, through their providers' protocols or SDKs."""
