"""One TORCS simulator: a script that calls its track and physics libraries through ctypes.

The libraries keep globals and may crash, so each simulator is a process. It prints the track
as a JSON line, then answers each COMMAND with a STATE, and ends when its input closes.
The byte offsets are those of TORCS 1.3.7 on amd64.
"""

import ctypes
import json
import os
import struct
import sys
from ctypes import c_char_p, c_double, c_float, c_int, c_void_p
from typing import Any

RESET, DRIVE = 0, 1
# RESET: metres left of the middle, yaw. DRIVE: steer, throttle, brake, gear.
COMMAND = struct.Struct("i3fi")
# x, y, yaw, the track's heading, 3 speeds, 4 wheel spins, engine, metres left of the middle,
# track width, metres from the start line, damage.
STATE = struct.Struct("15fi")
TICK_SECONDS, TICKS_PER_STEP = 0.002, 10
STRAIGHT = 3
START_METRES = 10.0


def read(layout: str, address: int) -> tuple[Any, ...]:
    return struct.unpack(layout, ctypes.string_at(address, struct.calcsize(layout)))


def write(layout: str, address: int, *values: float) -> None:
    data = struct.pack(layout, *values)
    ctypes.memmove(address, data, len(data))


class Simulator:
    def __init__(self, libraries: str, data: str, track_file: str) -> None:
        names = ["lib/libtxml", "lib/libtgf", "lib/librobottools", "modules/track/track"]
        paths = [f"{libraries}/{name}.so" for name in [*names, "modules/simu/simuv2"]]
        for path in ["libplibul.so.1", "libplibsg.so.1", *paths]:
            ctypes.CDLL(path, os.RTLD_GLOBAL | os.RTLD_LAZY)

        def bind(symbol: str, result: Any, *arguments: Any) -> Any:
            return ctypes.CFUNCTYPE(result, *arguments)((symbol, ctypes.CDLL(None)))

        p = c_void_p
        self.init = bind("_Z7SimInitiP6tTrackff", None, c_int, p, c_float, c_float)
        self.configure = bind("_Z9SimConfigP6CarEltP6RmInfo", None, p, p)
        self.update = bind("_Z9SimUpdateP9Situationdi", None, p, c_double, c_int)
        self.shutdown = bind("_Z11SimShutdownv", None)
        self.to_world = bind("_Z19RtTrackLocal2GlobalP10tTrkLocPosPfS1_i", None, p, p, p, c_int)
        self.height = bind("_Z14RtTrackHeightLP10tTrkLocPos", c_float, p)
        self.heading = bind("_Z19RtTrackSideTgAngleLP10tTrkLocPos", c_float, p)
        read_file = bind("_Z14GfParmReadFilePKci", p, c_char_p, c_int)
        merge = bind("_Z18GfParmMergeHandlesPvS_i", p, p, p, c_int)

        bind("_Z6GfInitv", None)()
        self.track = bind("_Z12TrackBuildv1Pc", p, c_char_p)(os.fsencode(track_file))
        files = ["categories/trb1.xml", "cars/car1-trb1/car1-trb1.xml"]
        self.setup = merge(*(read_file(os.fsencode(f"{data}/{file}"), 1) for file in files), 15)
        self.memory = [ctypes.create_string_buffer(size) for size in (2672, 64, 400, 8)]
        self.car, self.situation, self.race, self.cars = map(ctypes.addressof, self.memory)
        self.segments = self._segments()
        self.live = False

    def _segments(self) -> list[dict[str, Any]]:
        (count,), (length,) = read("i", self.track + 48), read("f", self.track + 56)
        (address,) = read("P", self.track + 144)
        segments = []
        for _ in range(count):
            (address,) = read("P", address + 232)
            layout = {"type": ("i", 12), "length": ("f", 24), "width": ("f", 28)}
            layout |= {"start": ("f", 40), "radius": ("f", 44), "arc": ("f", 56)}
            segment = {name: read(kind, address + at)[0] for name, (kind, at) in layout.items()}
            segment |= {"centre": read("2f", address + 60), "corners": read("12f", address + 72)}
            segments.append(segment | {"address": address})
        if not segments or abs(sum(each["length"] for each in segments) - length) > 1:
            sys.exit("The track's segments do not add up: this is not the TORCS build we know.")
        return segments

    def reset(self, offset: float, yaw: float) -> None:
        car = self.car
        if self.live:
            self.shutdown()
        for buffer in self.memory:
            ctypes.memset(buffer, 0, len(buffer))
        write("P", car + 848, self.setup)
        write("i", car + 144, 2)  # skill level
        write("P", self.cars, car)
        write("i", self.situation, 1)
        write("P", self.situation + 56, self.cars)
        write("P", self.race + 16, self.track)
        self.init(1, self.track, 0.0, 1.0)  # burns no fuel; takes damage
        self.live = True

        segment = next(s for s in self.segments if s["start"] + s["length"] > START_METRES)
        along = START_METRES - segment["start"]
        along /= 1 if segment["type"] == STRAIGHT else segment["radius"]
        write("P", car + 544, segment["address"])
        write("2f", car + 556, along, segment["width"] / 2 + offset)
        self.to_world(car + 544, car + 328, car + 332, 0)
        write("f", car + 336, self.height(car + 544) + 0.2)
        write("f", car + 348, self.heading(car + 544) + yaw)
        self.configure(car, self.race)
        self.drive(0, 0, 1, 0, ticks=501)  # let the suspension settle
        write("i", self.situation + 8, 1)  # the race is on

    def drive(
        self, steer: float, throttle: float, brake: float, gear: int, ticks: int = TICKS_PER_STEP
    ) -> None:
        write("4fi", self.car + 1536, steer, throttle, brake, 0, gear)
        for _ in range(ticks):
            self.update(self.situation, TICK_SECONDS, -1)

    def state(self) -> bytes:
        car = self.car
        segment, _, along, _, to_middle = read("Pi3f", car + 544)
        along *= 1 if read("i", segment + 12)[0] == STRAIGHT else read("f", segment + 44)[0]
        return STATE.pack(
            *read("2f12xf", car + 328),
            self.heading(car + 544),
            *read("3f", car + 352),
            *read("f84xf84xf84xf", car + 920),
            *read("f", car + 1352),
            to_middle,
            *read("f", segment + 28),
            read("f", segment + 40)[0] + along,
            *read("i", car + 1496),
        )


def main() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # TORCS prints as it loads
    simulator = Simulator(*sys.argv[1:])
    answers.write(json.dumps(simulator.segments).encode() + b"\n")
    answers.flush()
    while command := sys.stdin.buffer.read(COMMAND.size):
        kind, *values = COMMAND.unpack(command)
        if kind == RESET:
            simulator.reset(*values[:2])
        else:
            simulator.drive(*values)
        answers.write(simulator.state())
        answers.flush()


if __name__ == "__main__":
    main()
