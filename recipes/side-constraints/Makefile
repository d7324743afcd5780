# The side-constraint system of Niu, Rao and Carpuat (2018), section 3.2, on open data.
# docs/recipes.md describes the data folder and the variables.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

TOP ?= 60000
DEV_TOP ?= 580
TRAIN ?= --bpe-size 8000
DECODE ?=
# A command that reports on files of informal<TAB>formal outputs. It steers nothing.
JUDGE ?=

corpora := tatoeba subtitles
styles := informal formal

$(WORK)/report.txt: $(foreach c,$(corpora),$(styles:%=$(WORK)/$c.%.bleu) $(WORK)/$c.contrast.tsv)
	{ cd $(WORK) && grep -H . $(notdir $(filter %.bleu,$^)); } > $@
	$(if $(JUDGE),$(JUDGE) $(filter %.tsv,$^) >> $@)
	@cat $@

$(WORK):
	mkdir -p $@

# Running text shows each register at large. The rewrites, whose two sides share their topics,
# keep everyday subjects from counting as informal in themselves.
formal_texts := europarl us_speeches gutenberg
informal_texts := goemotions topical_chat casino ubuntu_irc
rewrites := $(addprefix $(DATA)/rewrites/,capp.tsv.xz office.tsv sms.tsv)
informal_field := 1
formal_field := 2

$(WORK)/%.en: | $(WORK)
	{ xz -dc $($*_texts:%=$(DATA)/english/%.tsv.xz) | cut -f2; \
	  xz -dcf $(rewrites) | cut -f$($*_field); } > $@

$(WORK)/ced/model.json: $(WORK)/formal.en $(WORK)/informal.en
	fsmt-ced learn --formal $(word 1,$^) --informal $(word 2,$^) -o $(@D)

# The middle of the ranking stays in, untagged: the pool is small, and it gives a neutral register.
$(WORK)/train.tsv: $(corpora:%=$(DATA)/fr-en/%.train.tsv.xz) $(WORK)/ced/model.json
	fsmt-ced -m $(WORK)/ced $(filter %.xz,$^) | fsmt-tag --top $(TOP) --by ced --keep-middle -o $@

$(WORK)/dev.tsv: $(corpora:%=$(DATA)/fr-en/%.dev.tsv) $(WORK)/ced/model.json
	fsmt-ced -m $(WORK)/ced $(filter %.tsv,$^) | fsmt-tag --top $(DEV_TOP) --by ced --keep-middle -o $@

# With --overwrite, an interrupted run on the same data is still resumed.
$(WORK)/model/model.json: $(WORK)/train.tsv $(WORK)/dev.tsv
	fsmt-train --arch lstm $(TRAIN) --dev $(WORK)/dev.tsv --overwrite -o $(@D) $<

# The stem is CORPUS.STYLE.
test_set = $(DATA)/fr-en/$(basename $*).test.tsv

$(WORK)/%.out: $(WORK)/model/model.json
	cut -f1 $(test_set) | fsmt-decode -m $(<D) --formality $(subst .,,$(suffix $*)) $(DECODE) -o $@

$(WORK)/%.bleu: $(WORK)/%.out
	fsmt-bleu --paper -i $< <(cut -f2 $(test_set)) -o $@

$(WORK)/%.contrast.tsv: $(WORK)/%.informal.out $(WORK)/%.formal.out
	paste $^ > $@
