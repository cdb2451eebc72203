"""Real-time dynamic programming backs up only the states that a good driver meets, and finds the same optimum."""

import farsighted as fs

track = fs.domains.Racetrack(
    """
    S......###
    S........#
    #####.....
    ######....
    ######GGGG
    """
)
best, found = fs.solve(track), fs.search(track, "rtdp")
print(f"Solving lists {len(best.states):,} states, and proves {best.value:.4f} moves.")
print(f"RTDP expands {found.visited:,} of them in {found.backups:,} backups, and finds {found.value:.4f}.")
print(f"The best driver meets only {(best.visits > 0).sum():,}.")
