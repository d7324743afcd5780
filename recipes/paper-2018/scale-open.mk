# All the systems in one to two hours on two cores, with make -j2.

export OMP_NUM_THREADS ?= 1

PAIRS ?= $(addprefix $(DATA)/fr-en/,tatoeba.train.tsv.xz subtitles.train.tsv.xz)
K ?= 2
SWEEP ?= 1 3
SEEDS ?= 1 2
OTHER_SEEDS ?= 1
HELD_OUT ?= 1000
CLEAN ?= --max-length 25
NBEST ?= 20

PASSES ?= 5
TRAIN ?= --bpe-size 2000 --embedding-size 128 --hidden-size 256 --attention-size 64 --dropout 0.1 \
  --learning-rate 0.005 --warmup 50 --clip-norm 1 --checkpoint-every 500
