"""The mathematics: tensors in, tensors out, no I/O.

Shapes use B images, N patches, K regions, M concepts, C classes and D dimensions.
"""
