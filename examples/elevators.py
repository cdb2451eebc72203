"""Elevators: how the trained dispatcher compares, and how many cars a smaller building needs."""

from farsighted.operations import elevators

service = elevators.evaluate(hours=30, seed=0)
for name in service.ranking:
    print(f"{name:15} waits {service.mean(name, 'wait').value:.1f} s, squared {service.mean(name).value:.0f}")

print("\nSeven floors, with a morning rush:")
for cars in (2, 3, 4):
    building = elevators.Building(floors=7, cars=cars, capacity=12, up=[4, 12, 6], down=1)
    late = elevators.evaluate("search", building, hours=30, seed=0).mean("search", "over_60")
    print(f"with {cars} cars, {late.value:.1f}% wait for over a minute")
