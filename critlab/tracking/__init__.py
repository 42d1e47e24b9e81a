"""What a user's script calls: `critlab.log`, its media, and `critlab.evaluate`.

It runs in the script's own environment, so it needs only the standard library of Python 3.9.
"""
