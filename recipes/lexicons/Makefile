# Table 1 of Niu, Martindale and Carpuat (2017), on open data.
# docs/lexicons.md describes the data folder and the variables.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

# Options for every method. Without seeds, it uses the lists in the package.
OPTIONS ?= --formal-seeds $(DATA)/words/seeds.formal.txt --informal-seeds $(DATA)/words/seeds.informal.txt
LSA ?=
WORD2VEC ?=

corpus := $(sort $(wildcard $(DATA)/english/*.tsv.xz))
# As in the paper, the baseline sets Europarl against conversation of about the same size.
formal_texts := $(DATA)/english/europarl.tsv.xz
informal_texts := $(patsubst %,$(DATA)/english/%.tsv.xz,casino goemotions topical_chat ubuntu_irc)
# The paper has no split: it reports on all the ratings.
dev_ratings := $(DATA)/ratings/dev.tsv
all_ratings := $(DATA)/ratings/train.tsv $(dev_ratings)

lsa_options := $(LSA)
word2vec_options := $(WORD2VEC)
cells := $(foreach m,simdiff svm pca densifier,$m.lsa $m.word2vec) unigram

$(WORK)/report.txt: $(foreach c,$(cells),$(addprefix $(WORK)/$c,.tsv .dev.json .all.json))
	$(PYTHON) $(HERE)/table.py $(DATA)/words/ctrw.tsv $(filter %.tsv,$^) > $@
	@cat $@

$(WORK):
	mkdir -p $@

# Each space is learnt once. The lexicon that comes with it is made again below, like the others.
$(WORK)/%.vec: $(or $(corpus),$(DATA)/english) | $(WORK)
	fsmt-lexicon --space $* $($*_options) --save-vectors $@ -o /dev/null $^

# The stem is the method.
$(WORK)/%.lsa.tsv: $(WORK)/lsa.vec
	fsmt-lexicon --method $* --space $< $(OPTIONS) -o $@

$(WORK)/%.word2vec.tsv: $(WORK)/word2vec.vec
	fsmt-lexicon --method $* --space $< $(OPTIONS) -o $@

$(WORK)/unigram.tsv: $(formal_texts) $(informal_texts) | $(WORK)
	fsmt-lexicon --method unigram $(formal_texts:%=--formal %) $(informal_texts:%=--informal %) -o $@

$(WORK)/%.dev.json: $(WORK)/%.tsv $(dev_ratings)
	fsmt-formality-score eval --scorer lexicon:$< --json $(dev_ratings) -o $@

$(WORK)/%.all.json: $(WORK)/%.tsv $(all_ratings)
	fsmt-formality-score eval --scorer lexicon:$< --json $(all_ratings) -o $@
