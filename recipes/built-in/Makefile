# The built-in models, from shippable data only. `make -f recipes/built-in/Makefile` trains all
# three in $(WORK), `figures` measures them, and `install` copies them into the package.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

models := into-en en-de en-fr
package := $(ROOT)/fsmt_tools/data/models
# Tatoeba sentences with both a tu and a vous version, to add to CoCoA for French.
TATOEBA_LINES ?= 600

.PHONY: all install
all: $(models:%=$(WORK)/%/model.json)

install: $(models:%=install-%)

# The model cards beside them are written by reading the models' output, and stay.
install-%: $(WORK)/%/model.json
	mkdir -p $(package)/$*
	cd $(<D) && cp -r model.json adapter_* formal informal $(package)/$*

include $(HERE)/fr-en/data.mk

$(WORK)/first/model.json: $(WORK)/train.tsv $(WORK)/dev.tsv
	fsmt-train --init google/flan-t5-base --prefix "translate to English: " --overwrite -o $(@D) \
	  --rank 8 --register-rank 4 --batch-size 32 --epochs 0.85 --warmup 50 --checkpoint-every 250 \
	  --dev $(WORK)/dev.tsv $<

$(WORK)/second.tsv: $(WORK)/train.tsv
	$(script)/terse.py $(DATA) $< > $@

# Only the last checkpoint is validated: the dev set has none of what is learnt here.
$(WORK)/second/model.json: $(WORK)/first/model.json $(WORK)/second.tsv
	fsmt-train --init $(<D) --overwrite -o $(@D) --batch-size 32 --epochs 1 --learning-rate 0.0003 \
	  --warmup 5 --dev $(WORK)/dev.tsv $(WORK)/second.tsv
	$(call strengthen,formal,4.4); $(call strengthen,informal,4.8)

$(WORK)/third.tsv: $(WORK)/train.tsv
	$(script)/restraint.py $(DATA) $(WORK) > $@

$(WORK)/into-en/model.json: $(WORK)/second/model.json $(WORK)/third.tsv
	grep '^<I> ' $(WORK)/dev.tsv | fsmt-train --init $(<D) --registers-only --overwrite -o $(@D) \
	  --batch-size 32 --epochs 1 --warmup 5 --dev - $(WORK)/third.tsv
	$(call strengthen,informal,5.2)

# A rewrite changes less than a translation into the register would. These weights over the rank of
# 4 make up for that, as measured on dev subtitles and TED talks, by the built-in scorer and BLEU.
strengthen = sed -i 's/"lora_alpha": [0-9.]*/"lora_alpha": $2/' $(@D)/$1/adapter_config.json

# Each line under both tags; every 15th is for validation.
tagged = awk -F'\t' '$(1) { print "<F> " $$1 "\t" $$2; print "<I> " $$1 "\t" $$3 }'

$(WORK)/en-%.train.tsv: $(WORK)/en-%.triples.tsv
	$(call tagged,NR % 15) $< > $@

$(WORK)/en-%.dev.tsv: $(WORK)/en-%.triples.tsv
	$(call tagged,!(NR % 15)) $< > $@

# CoCoA has few imperatives, and without these model-written ones they keep their Sie.
$(WORK)/en-de.triples.tsv: $(DATA)/cocoa/en-de.train.tsv $(HERE)/imperatives.de.tsv
	mkdir -p $(@D)
	cat $^ > $@

$(WORK)/en-fr.triples.tsv: $(DATA)/cocoa/en-fr.train.tsv $(DATA)/fr-en/tatoeba.train.tsv.xz
	mkdir -p $(@D)
	{ cat $<; $(PYTHON) $(HERE)/tu_and_vous.py $(word 2,$^) $(TATOEBA_LINES); } > $@

settings.de := --prefix "translate English to German: "
# Smaller ranks keep the three models under 25 MB.
settings.fr := --prefix "translate English to French: " --rank 3 --register-rank 1

train = fsmt-train --init google-t5/t5-base $(settings.$1) --overwrite -o $(@D) --dev $(word 2,$^) $<

# The base model leans so far towards Sie and vous that short lines need the informal update stronger.
$(WORK)/en-de/model.json: $(WORK)/en-de.train.tsv $(WORK)/en-de.dev.tsv
	$(call train,de)
	$(call strengthen,informal,2.6)

$(WORK)/en-fr.first/model.json: $(WORK)/en-fr.train.tsv $(WORK)/en-fr.dev.tsv
	$(call train,fr)

$(WORK)/en-fr.grammar.tsv: $(DATA)/fr-en/tatoeba.train.tsv.xz
	mkdir -p $(@D)
	$(PYTHON) $(HERE)/french_grammar.py $< > $@

$(WORK)/en-fr/model.json: $(WORK)/en-fr.first/model.json $(WORK)/en-fr.grammar.tsv
	fsmt-train --init $(<D) --overwrite -o $(@D) --batch-size 32 --epochs 1 --warmup 5 \
	  --dev $(WORK)/en-fr.dev.tsv $(WORK)/en-fr.train.tsv $(WORK)/en-fr.grammar.tsv
	$(call strengthen,informal,1.3)

include $(HERE)/figures.mk
