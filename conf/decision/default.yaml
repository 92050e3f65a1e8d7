calibrate: true
