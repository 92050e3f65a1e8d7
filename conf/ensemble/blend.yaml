# A weighted mean. Each round adds the candidate that helps most, and may add one again.
kind: blend
rounds: 24  # of adding a candidate; more give finer weights
