# The three multi-task systems of Niu, Rao and Carpuat (2018), section 3.3, on open data.
# docs/corpora.md describes the steps and the variables.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

PAIRS ?= $(addprefix $(DATA)/fr-en/,tatoeba.train.tsv.xz subtitles.train.tsv.xz)
REWRITES ?= $(addprefix $(DATA)/rewrites/,capp.tsv.xz office.tsv sms.tsv)
# Test sets that the models are to stay fit for.
EXCLUDE ?= $(foreach c,tatoeba subtitles,$(DATA)/fr-en/$c.dev.tsv $(DATA)/fr-en/$c.test.tsv)
K ?= 4
HELD_OUT ?= 2500
DEV_REWRITES ?= 250
SEED ?= 1
CLEAN ?=
TRAIN ?= --bpe-size 8000
DECODE ?=

schemes := tag-style style random
styles := informal formal

$(WORK)/report.txt: $(foreach s,$(schemes),$(styles:%=$(WORK)/$s/%.bleu))
	{ cd $(WORK) && grep -H . $(^:$(WORK)/%=%); } > $@
	@cat $@

.PHONY: sets models
sets: $(foreach s,$(schemes),$(WORK)/$s/train.tsv $(WORK)/$s/dev.tsv)
models: $(schemes:%=$(WORK)/%/model/model.json)

$(WORK) $(schemes:%=$(WORK)/%):
	mkdir -p $@

$(WORK)/pool.train.tsv: $(PAIRS) $(EXCLUDE) | $(WORK)
	fsmt-clean $(PAIRS) $(EXCLUDE:%=--exclude %) $(CLEAN) --seed $(SEED) \
	  --dev $(WORK)/pool.dev.tsv --dev-size $(HELD_OUT) \
	  --test $(WORK)/pool.test.tsv --test-size $(HELD_OUT) --dropped $(WORK)/pool.dropped.tsv -o $@

# A rewrite may change only capitals and punctuation, which are much of what is to be learnt.
$(WORK)/rewrites.train.tsv: $(REWRITES) | $(WORK)
	fsmt-clean $^ --keep-untranslated --duplicates exact --seed $(SEED) \
	  --dev $(WORK)/rewrites.dev.tsv --dev-size $(DEV_REWRITES) -o $@

$(WORK)/pool.dev.tsv $(WORK)/pool.test.tsv: $(WORK)/pool.train.tsv ;
$(WORK)/rewrites.dev.tsv: $(WORK)/rewrites.train.tsv ;

# As in the paper, the two styles are those of the transfer data.
$(WORK)/ced/model.json: $(WORK)/rewrites.train.tsv
	fsmt-ced learn --informal <(cut -f1 $<) --formal <(cut -f2 $<) -o $(@D)

# In these rules the stem is train or dev. Half of kn is k times the number of rewrites.
k_train = $(K)
k_dev = 1

$(WORK)/selected.%.tsv: $(WORK)/pool.%.tsv $(WORK)/rewrites.%.tsv $(WORK)/ced/model.json
	fsmt-ced -m $(WORK)/ced $< \
	  | fsmt-tag --top $$(( $(k_$*) * $$(wc -l < $(word 2,$^)) )) --by ced -o $@

mix = fsmt-mix --scheme $(notdir $(@D)) -k $(k_$*) --seed $(SEED) --transfer $(word 2,$^) $< -o $@

$(WORK)/tag-style/%.tsv: $(WORK)/selected.%.tsv $(WORK)/rewrites.%.tsv | $(WORK)/tag-style
	$(mix)

$(WORK)/style/%.tsv: $(WORK)/selected.%.tsv $(WORK)/rewrites.%.tsv | $(WORK)/style
	$(mix)

$(WORK)/random/%.tsv: $(WORK)/pool.%.tsv $(WORK)/rewrites.%.tsv | $(WORK)/random
	$(mix)

$(WORK)/%/model/model.json: $(WORK)/%/train.tsv $(WORK)/%/dev.tsv
	fsmt-train --arch lstm --seed $(SEED) $(TRAIN) --dev $(word 2,$^) --overwrite -o $(@D) $<

# The stem is SCHEME/STYLE.
.SECONDEXPANSION:
$(WORK)/%.out: $$(@D)/model/model.json $(WORK)/pool.test.tsv
	cut -f1 $(word 2,$^) | fsmt-decode -m $(<D) --formality $(*F) $(DECODE) -o $@

$(WORK)/%.bleu: $(WORK)/%.out $(WORK)/pool.test.tsv
	fsmt-bleu --paper -i $< <(cut -f2 $(word 2,$^)) -o $@
