"""Runs the cases that the Go test names on standard input, and answers each with a line of JSON."""

import json
import logging
import os
import sys
import traceback

import code_cases
import data_cases
import policy_cases
import stream_cases


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    logging.disable(logging.CRITICAL)
    for line in sys.stdin:
        name, *args = json.loads(line)
        case = next(getattr(m, name) for m in (code_cases, data_cases, policy_cases, stream_cases) if hasattr(m, name))
        try:
            answer = {"value": str(case(*args))}
        except Exception:
            answer = {"failure": traceback.format_exc()}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
