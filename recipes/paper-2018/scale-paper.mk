# The settings of the paper's section 4. fsmt-train's own defaults are its network and schedule.

K ?= 12
# The paper's text gives only the k that it chose.
SWEEP ?= 1 2 4 8 16
SEEDS ?= 1 2 3 4
OTHER_SEEDS ?= $(SEEDS)
HELD_OUT ?= 2500
CLEAN ?= --least-divergent 20005000
NBEST ?= 100
