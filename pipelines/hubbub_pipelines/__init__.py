"""File formats, Beam transforms and the collector. Only the transforms import Beam."""
