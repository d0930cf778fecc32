"""Classes of English words. Nouns are not listed: a noun is any word that is none of these."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = _words("""
    no not never dont cant cannot wont shouldnt mustnt didnt doesnt isnt neither nor none nothing nowhere
    nobody without except excluding avoid avoiding refrain forbid forbidden prohibited banned off-limits
    instead
""")
CONDITIONS = _words("""
    if unless until till til when whenever while whilst once whether provided providing assuming suppose
    supposing depending otherwise
""")
QUESTION_WORDS = _words("what what's whats where where's which who who's whom whose why how how's")
AUXILIARIES = _words("""
    am is are was were be been being do does did has have had could would will shall should may might must
""")
DETERMINERS = _words("the a an my your our his her their its this that these those some any")

# Words that hold a sentence together, or say when or how to act. A name contains none of them.
FUNCTION_WORDS = NEGATIONS.union(
    CONDITIONS,
    QUESTION_WORDS,
    AUXILIARIES,
    DETERMINERS,
    _words("""
    i me you he him she it we us they them myself yourself himself herself itself themselves yours mine ones
    i'm i'd i'll i've you're you'll you've it's that's there's he's she's we're they're let's lets someone
    somebody something somewhere anyone anybody anything anywhere everyone everybody everything everywhere
    whatever wherever whoever whichever and or but so then than because since though although yet also too
    as plus versus else however about above across after against along alongside amid among around at atop
    before behind below beneath beside besides between beyond by despite down during for from in inside into
    like minus near of off on onto opposite out outside over past per through throughout to toward towards
    under underneath unlike up upon via with within all both each either every few many more most much less
    least other another same several such enough here there upstairs downstairs indoors outdoors nearby away
    ahead aside apart together alone forward forwards backward backwards sideways clockwise counterclockwise
    anticlockwise straight reverse next nearest closest now soon later today tonight tomorrow yesterday
    again twice thrice times always forever sometime sometimes often already still ever afterward afterwards
    meanwhile anyway asap ago almost just maybe perhaps very quite rather well fast faster quick quicker
    slower closer further farther halfway nonstop non-stop pronto please pls plz thanks thank okay ok
    alright yes yeah nope nah sorry oops nevermind kidding jk shadowhound said says told tells asked means
    meant meter meters metre metres cm mm km ft feet inch inches yards mile miles degree degrees radians
    seconds minute minutes hour hours laps real super thx cheers lol haha sike psych bro dude mate pal yall
    y'all
    """),
)

# Nouns of time, manner and thought: "in the morning" and "on my signal" are not places.
ABSTRACT_NOUNS = _words("""
    morning afternoon evening night noon midnight dawn dusk sunrise sunset day week weekend month year
    moment second sec bit time future meantime o'clock pm monday tuesday wednesday thursday friday saturday
    sunday signal command cue request word count event condition permission approval risk fault speed pace
    distance hurry rush silence secret direction way route circle circles zigzag little lot answer solution
    reason meaning idea instruction instructions order orders rule rules advice plan example lead mode
    trouble north south east west side standby normal beep bedtime lunchtime dinnertime teatime january
    february march april june july august september october november december spring summer autumn winter
""")

# These describe a thing but do not name one: "the back door", but not "the back".
SIDES = _words("left right back front rear first last slow")

COLOURS = _words("""
    red orange yellow green blue purple violet pink brown black white grey gray silver golden gold beige
""")
ADJECTIVES = COLOURS.union(
    SIDES,
    _words("""
    big small large little tiny huge tall short long wide narrow round square new old young dark bright
    main second third spare hot cold empty full dirty wooden plastic metal leather electric
    """),
)

# What follows a noun in "go to the kitchen make coffee" is a second order, however it is punctuated.
VERBS = _words("""
    activate add adjust admire advance alert analyse announce answer approach arrange ask attach attack
    backflip bake bark bathe beg begin bite blow boil borrow bounce bow break brew bring brush build bump burn
    bury buy call cancel capture carry catch celebrate change charge chase check chew chill choose chop clean
    clear climb close collect comb come compare confirm connect continue cook count cover crash crawl cross
    crouch crush cut dance decorate defrost delete deliver demolish deposit describe destroy detach detect dig
    disable disarm discard disconnect dismantle distract dive dodge douse drag draw drink drive drop dry dump
    dust eat eavesdrop embrace empty enable enter entertain erase escape evacuate examine explode explore
    extinguish fasten feed fetch fight fill find finish fix flip flush fly fold follow forget freeze frighten
    fry gallop gather get give go grab grasp greet grind growl guard halt hang harvest heat help hide hit hold
    hop hover howl hug hunt hurl hurry hurt identify ignore inform inspect install interrupt introduce
    investigate invite juggle jump keep kick kill kiss knead kneel knock laugh lay lean leap learn leave let
    lick lie lift linger listen load locate lock loiter look loosen make measure meet melt mend mix monitor
    moonwalk mop move mow mute nap navigate need notify nudge obey observe offer open operate organise pack
    paint park patrol pause pay pee photograph pick pinch pirouette pivot place play plug poke pounce pour
    pray prepare press pretend proceed protect prune pull punch push put raise ram reach read reboot recharge
    record refill relax release remain remember remind remove repair repeat replace report rescue reset rest
    restart retrace retreat retrieve return ring rinse rip roam roll rotate rub run sanitise save say scan
    scare scold scoop scout scrape scratch scream scrub search see seek seize send serve set settle shake
    shave shoot shout shove show shut sidestep sing sit skip slam slap sleep slice slide smash smell smile
    snatch sneak sniff snooze soak somersault sort speak spill spin spit spray sprint squeeze stab stand start
    startle stay steal step stir stomp stop strafe stretch strike stroll supervise surprise survey swallow
    sweep swim switch take talk taste teach tease tell think throw tickle tidy tighten topple toss touch track
    trample transport travel trim try turn twirl twist unload unlock unpack unplug untie unwind use vacuum
    verify visit wag wait wake walk wander want warn wash watch water wave wear weigh whistle wiggle wipe wrap
    wrestle write yank yell yodel
""")
# Verbs that also end everyday names: "the light switch", "the tv stand".
VERBAL_NOUNS = _words("""
    brush cover drink lift lock measure monitor mop pack paint park place plug rest ring roll set slide spray
    stand step stop switch track vacuum watch water
""")
# Nouns that only look like adverbs or participles.
LOOKALIKES = _words("""
    family emily sally molly billy kelly prize jelly belly lily butterfly assembly supply dolly trolly
    ceiling painting drawing building railing landing clothing bedding stocking string earring opening
    dressing pudding shed sled seed feed
""")

# What may stand second of three nouns: "living room door", but not "kitchen brew coffee".
INNER_NOUNS = _words("""
    air alarm apple arm art baby bag ball bar base basket bath bathroom battery bean bear bed bedroom beer
    bell bench bike bin board book bottle bowl box bread cabinet cable camera can car card case cat cell chair
    charger chip clock closet clothes coat coffee computer control controller corner couch counter cream cup
    cupboard desk dish dock dog door drawer entrance entry exit fire floor flower food frame fridge fruit game
    garage garbage garden gate glass guest hall hallway hand house ice juice key kitchen lab lamp laptop
    laundry light machine mail mat milk mug music office oil oven pad panel paper patio pen pencil pet phone
    picture plant plate porch pot power rack remote room screen shelf shoe shower sink soap soccer soda sofa
    sports stair station steel storage store tea teddy television tennis toilet tool tooth top towel toy trash
    tree tv video wall waste window wine wood
""")

PEOPLE = _words("""
    person people human man men woman women guy guys lady gentleman boy girl kid child friend owner operator
    guest visitor mother father mom mum dad wife husband brother sister son daughter
""")
# What people call a dog by. Those with a capital are also nouns, so they count only when typed with one.
DOG_NAMES = _words("""
    barkley bella bruno buddy doggie doggo doggy fido lassie luna milo pooch rex rocky rufus scooby snoopy
    sparky toto Bingo Bolt Boy Buster Champ Duke Lucky Rover Scout Spike Spot
""")
# To follow one of these is to go along it, which no skill does.
WAYS = _words("""
    wall walls line lines path trail track tracks road street corridor hallway hall sidewalk pavement fence
    edge tape cable wire arrow arrows sign signs map steps stairs footprints river voice sound noise smell
    scent
""")

GERUNDS = {
    form: verb for verb in VERBS | {"back", "mark", "head"}
    for form in (verb + "ing", verb.removesuffix("e") + "ing", verb + verb[-1] + "ing")
} | {"lying": "lie"}  # fmt: skip


def negates(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't")
