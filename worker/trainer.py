"""The trainer process, for built-in methods and for agents."""

from critlab import loading
from critlab.worker.channel import connect


def main() -> None:
    job, emit, stop = connect()
    with loading.without_gc():  # slow, so only once the signals are in hand
        from critlab.agents.training import train

    train(job, emit, stop)


if __name__ == "__main__":
    main()
