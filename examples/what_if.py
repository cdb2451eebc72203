"""If a lost sale came to cost more or less than 9, what would change, and would the old policy still do?"""

import farsighted as fs

swept = fs.sweep(fs.domains.LostSales(penalty=9, cap=23), penalty=range(4, 20))
print(swept)
for point, cost, stale in zip(swept.points, swept.values, swept.stale, strict=True):
    print(
        f"penalty {point['penalty']:>2}: least cost {cost:.4f}; the old policy costs {stale / cost:.1%} more"
    )
