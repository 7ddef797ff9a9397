"""The files that come with NUS, Gehler, Rendered WB and ccHarmony."""
