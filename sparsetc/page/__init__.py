"""The labelling page: a server on this machine, and the files that it sends."""
