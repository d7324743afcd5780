"""Add informal variants to sentences: `python variants.py < SENTENCES`.

Prints `original<TAB>edits<TAB>text`, where `original` is the number, from 0, of the line that a
variant was made from, and is empty for the sentences themselves. The rules are model-written.
"""

import random
import re
from collections.abc import Callable

from fsmt_tools.streams import read_lines, writing

Edit = Callable[[str, random.Random], str]


def table(entries: str) -> dict[str, list[str]]:
    pairs = (entry.strip().split("=") for entry in entries.split(","))
    return {plain: casual.split("/") for plain, casual in pairs}


CONTRACTIONS = table(
    """i am=I'm, you are=you're, we are=we're, they are=they're, it is=it's, that is=that's,
    there is=there's, he is=he's, she is=she's, what is=what's, i will=I'll, you will=you'll,
    we will=we'll, it will=it'll, i would=I'd, you would=you'd, we would=we'd, let us=let's,
    do not=don't, does not=doesn't, did not=didn't, is not=isn't/ain't, are not=aren't/ain't,
    was not=wasn't, will not=won't, cannot=can't, would not=wouldn't, could not=couldn't,
    should not=shouldn't, have not=haven't, has not=hasn't, i have been=I've been"""
)
CHAT = table(
    """you=u/ya, your=ur/yr, you're=ur/your, yourself=urself, are=r, why=y, and=n/&/nd, to=2,
    for=4, before=b4, because=cuz/bc/cause/coz/cos/bcs/cus, though=tho, although=altho,
    through=thru, people=ppl, please=pls/plz, thanks=thx/ty/tnx, thank you=thx/ty/thanku,
    with=w/wit, without=w.o/wout, about=abt/bout, something=smth/sth/somethin,
    nothing=nothin/nth, someone=sm1/some1, anyone=any1, really=rly/rlly,
    probably=prob/prolly/probs, definitely=def/defo, going to=gonna/gon, want to=wanna,
    got to=gotta, have to=gotta/hafta, kind of=kinda, sort of=sorta, trying to=tryna,
    out of=outta, a lot=alot, let me=lemme, give me=gimme, i don't know=idk/dunno,
    i do not know=idk, i don't care=idc, to be honest=tbh, honestly=tbh/ngl,
    in my opinion=imo/imho, by the way=btw, right now=rn, at the moment=atm, of course=ofc,
    as soon as possible=asap, oh my god=omg, never mind=nvm, i know=ik, let me know=lmk,
    in real life=irl, seriously=srsly/fr, obviously=obvi/obv/obvs, especially=esp,
    whatever=whatev, okay=ok/k/kk, yes=yeah/yep/ya/yea/yup, no=nah/nope, what=wat/wut/wht,
    that=tht/dat, the=da/teh, this=dis, them=em, they=dey, just=jus/jst, know=kno/noe,
    have=hav/hv, good=gud, love=luv, like=lyk/liek, would=wud/wld, could=cud/cld,
    should=shud/shld, be=b, see=c, sorry=sry/soz, tomorrow=tmr/tmrw/2moro, tonight=tonite/2nite,
    today=2day/tdy, night=nite, right=rite, little=lil, until=til/till, years=yrs, year=yr,
    hours=hrs, minutes=mins, seconds=secs, weeks=wks, message=msg, picture=pic, pictures=pics,
    boyfriend=bf, girlfriend=gf, brother=bro, sister=sis, mother=mom/mum, father=dad,
    birthday=bday, favorite=fav/fave, government=govt/gov, information=info, conversation=convo,
    university=uni, between=btwn, very=v/hella/super, everyone=every1, already=alr/alrdy,
    pretty=p, enough=nuff, hello=hi/hey/yo, great=gr8, later=l8r, money=cash, dollars=bucks,
    children=kids, things=stuff, what the fuck=wtf, what the hell=wth/tf, the fuck=tf,
    as fuck=af, bullshit=bs, fucking=fkn/fuckin, i do not=i dnt, i guess=ig, i swear=istg,
    you know=yk/y'know, for real=fr, not going to lie=ngl, as far as i know=afaik,
    if i remember correctly=iirc, for your information=fyi, just kidding=jk, no problem=np,
    good luck=gl, what about you=wbu, how about you=hbu, on my way=omw, i love you=ily,
    best friend=bff/bestie, does anyone else=dae, today i learned=til, also known as=aka,
    you all=yall/y'all, i am going to=imma/ima, would have=woulda/would of, should have=shoulda,
    could have=coulda, supposed to=sposed to, come on=cmon/c'mon, all right=aight/alright,
    at least=atleast, as well=aswell, in fact=infact, no one=noone/no1, each other=eachother,
    high school=hs/highschool, year old=yo, years old=yo/y.o, month=mo/mth, months=mos/mths,
    hour=hr/h, minute=min, number=no/num/#, at=@, around=~/arnd, versus=vs, one=1, two=2,
    three=3, four=4, five=5, six=6, ten=10, first=1st, second=2nd, third=3rd, too=to/2,
    there=ther/their, their=there/thier, they're=their/there, than=then, am=m, was=wuz, when=wen,
    why not=y not, actually=acc/actly, literally=lit/legit, basically=basicly, usually=usu,
    different=diff, family=fam, friend=fren/frnd, friends=frens, relationship=rs,
    application=app, video=vid, recommendations=recs, comfortable=comfy, suspicious=sus,
    congratulations=congrats, appointment=appt, apartment=apt, doctor=doc/dr, professor=prof,
    medication=meds, level=lvl, character=char, damage=dmg, account=acc/acct, question=q/qn,
    anything=anythin/anyth, everything=everythin/evrything, maybe=mayb/mb, but=bt/tho,
    so=soo/sooo, know what=kno wat"""
)
ASIDES = "lol lmao haha hahaha lmfao tbh tho omg smh ugh bro dude wtf idk :) :( :D ;) xD <3 😂 😭"
OPENERS = "lol omg ok so like well yeah um ugh hey tbh ngl wow bruh"


def substitute(words: dict[str, list[str]]) -> Edit:
    pattern = re.compile(rf"\b({'|'.join(sorted(words, key=len, reverse=True))})\b(?!')", re.I)
    return lambda text, chance: pattern.sub(
        lambda m: chance.choice(words.get(m[0].lower(), [m[0]])) if chance.random() < 0.6 else m[0],
        text,
    )


def change_word(change: Callable[[str, int], str]) -> Edit:
    def apply(text: str, chance: random.Random) -> str:
        if not (words := list(re.finditer(r"\b[a-z]{4,}\b", text))):
            return text
        word = chance.choice(words)
        changed = change(word[0], chance.randrange(1, len(word[0]) - 1))
        return text[: word.start()] + changed + text[word.end() :]

    return apply


def initials(text: str, chance: random.Random) -> str:
    """No list has every acronym, so made-up ones teach what they look like."""
    if not (runs := list(re.finditer(r"(?<![\w'])(?=((?:[a-zI']+ ){2,3}[a-z']+)\b)", text))):
        return text
    start, end = chance.choice(runs).span(1)
    return text[:start] + "".join(word[0] for word in text[start:end].lower().split()) + text[end:]


# Each edit, and how often it is chosen.
EDITS: dict[str, tuple[int, Edit]] = {
    "contractions": (8, substitute(CONTRACTIONS)),
    "chat spelling": (30, substitute(CHAT)),
    "initials": (5, initials),
    "no g": (2, lambda text, _: re.sub(r"(?<=\w{2})ing\b", "in", text)),
    "swap": (3, change_word(lambda w, at: w[:at] + w[at + 1] + w[at] + w[at + 2 :])),
    "slip": (4, change_word(lambda word, at: word[:at] + word[at + 1 :])),
    "no vowels": (3, change_word(lambda word, _: word[0] + re.sub("[aeiou]", "", word[1:]))),
    "drawl": (2, change_word(lambda word, at: word + word[-1] * min(at + 1, 4))),
    "emphasis": (2, change_word(lambda word, _: word.upper())),
    "no apostrophes": (12, lambda text, _: re.sub(r"(?<=\w)['’](?=\w)", "", text)),
    "no subject": (4, lambda text, _: re.sub(r"^(I am|I'm|I|It is|It's|Do you|The) ", "", text)),
    "no commas": (12, lambda text, _: re.sub(r",(?= )", "", text)),
    "no stop": (14, lambda text, _: re.sub(r"(?<=\w)[.?]\Z", "", text)),
    "marks": (4, lambda text, c: text.rstrip(".") + c.choice(["...", "..", "!!", "!!!", "??"])),
    "aside": (3, lambda text, chance: f"{text.rstrip('.')} {chance.choice(ASIDES.split())}"),
    "opener": (2, lambda text, c: f"{c.choice(OPENERS.split())} {text[0].lower()}{text[1:]}"),
    "small start": (7, lambda text, _: text[0].lower() + text[1:]),
    "small names": (5, lambda text, _: text[0] + text[1:].lower()),
    "small": (7, lambda text, _: text.lower()),
    "capitals": (1, lambda text, _: text.upper()),
}


def main() -> None:
    chance, sentences = random.Random(1), list(read_lines(["-"]))
    lines = [f"\t0\t{sentence}" for sentence in sentences]
    weights, edits = zip(*EDITS.values(), strict=True)
    for number, sentence in enumerate(sentences[: len(sentences) * 3 // 5]):
        variant, count = sentence, 0
        for edit in chance.choices(edits, weights, k=chance.randint(1, 5)):
            edited = edit(variant, chance)
            variant, count = edited, count + (edited != variant)
        if count:
            lines.append(f"{number}\t{count}\t{variant}")
    with writing("-") as write:
        write(lines)


if __name__ == "__main__":
    main()
