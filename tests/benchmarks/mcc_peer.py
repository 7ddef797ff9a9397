"""OpenCV's `mcc` detector, run by a Python that has OpenCV 5: a path in, a line of JSON out."""

import json
import sys
import time

import cv2
import numpy as np


def main():
    cv2.setNumThreads(1)
    for path in sys.stdin:
        photo = cv2.imdecode(np.fromfile(path.rstrip("\n"), np.uint8), cv2.IMREAD_COLOR)
        start = time.process_time()
        detector = cv2.mcc.CCheckerDetector.create()
        charts = detector.getListColorChecker() if detector.process(photo, 1) else []
        seconds = time.process_time() - start
        centres = [np.reshape(chart.getColorCharts(), (24, 4, 2)).mean(axis=1).tolist() for chart in charts]
        print(json.dumps([seconds, centres]), flush=True)


if __name__ == "__main__":
    main()
