reasons: 3
