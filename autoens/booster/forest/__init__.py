"""Trees that fit the target itself and are averaged: CART, random forests and extra trees."""
