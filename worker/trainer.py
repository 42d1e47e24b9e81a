"""The trainer process, for built-in methods and for agents."""

from critlab.worker.channel import connect


def main() -> None:
    job, emit, stop = connect()
    from critlab.agents.training import train  # slow, so only once the signals are in hand

    train(job, emit, stop)


if __name__ == "__main__":
    main()
