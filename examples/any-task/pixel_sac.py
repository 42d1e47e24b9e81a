from critlab.reference import SAC


class PixelSAC(SAC):
    """On images, SAC gets a convolutional encoder. Override make_encoder for one of your own."""
