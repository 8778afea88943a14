"""Words for invented people and places. In each list, the earlier a word, the more often it is drawn."""


def words(listing: str) -> list[str]:
    """Words between spaces; an underscore stands for a space inside one."""
    return [word.replace("_", " ") for word in listing.split()]


def spellings(listing: str) -> dict[str, str]:
    """Entries of the form `usual=other`."""
    return dict(entry.split("=") for entry in words(listing))


GIVEN_NAMES = words("""
    James Mary Michael Jennifer Robert Elizabeth David Sarah William Maria Daniel Susan Thomas Jessica
    Christopher Margaret Joseph Katherine Matthew Patricia Anthony Rebecca Andrew Emily Richard Laura
    Benjamin Anna Samuel Olivia Alexander Victoria Nicholas Deborah Jonathan Samantha Edward Hannah
    Mohammed Fatima José Sofia Wei Mei Carlos Priya Ahmed Aisha Luis Chloe Raj Yuki Omar Elena Ivan Zoë
    Timothy Stephanie Gregory Christine Charles Barbara Peter Amanda Patrick Rachel Steven Abigail Kenneth
    Grace Henry Nicole Jacob Natalie Nathan Isabella Oliver Lucy Ethan Megan Kwame Amara Hiroshi Ingrid
    André Renée Sean Siobhan Marco Giulia Tomasz Agnieszka Minh Linh Arjun Ananya Diego Camila Felix Nora
    Lawrence Dorothy Raymond Pamela Frederick Theresa Vincent Judith Philip Eleanor Douglas Valerie
""")
NICKNAMES = spellings("""
    James=Jim Mary=Molly Michael=Mike Jennifer=Jenny Robert=Bob Elizabeth=Liz David=Dave Sarah=Sally
    William=Bill Daniel=Dan Susan=Sue Thomas=Tom Jessica=Jess Christopher=Chris Margaret=Peggy Joseph=Joe
    Katherine=Kate Matthew=Matt Patricia=Trish Anthony=Tony Rebecca=Becky Andrew=Andy Richard=Rick
    Benjamin=Ben Anna=Annie Samuel=Sam Olivia=Liv Alexander=Alex Victoria=Vicky Nicholas=Nick Deborah=Debbie
    Jonathan=Jon Samantha=Sam Edward=Ted Mohammed=Mo José=Jose Zoë=Zoe Timothy=Tim Stephanie=Steph
    Gregory=Greg Christine=Chris Charles=Charlie Barbara=Barb Peter=Pete Amanda=Mandy Patrick=Pat
    Steven=Steve Abigail=Abby Kenneth=Ken Henry=Harry Jacob=Jake Nathan=Nate Isabella=Bella Oliver=Ollie
    André=Andre Renée=Renee Lawrence=Larry Dorothy=Dot Raymond=Ray Pamela=Pam Frederick=Fred Philip=Phil
""")
SURNAMES = words("""
    Smith Johnson Williams Brown Jones Garcia Miller Davis Martinez Wilson Anderson Taylor Lee Nguyen Moore
    Jackson Martin Thompson White Lopez Harris Clark Lewis Robinson Walker Young Patel Allen King Wright
    Scott Torres Hill Green Adams Nelson Baker Hall Rivera Campbell Mitchell Carter Roberts Kim Chen Wang
    Singh Khan Evans Turner Parker Collins Edwards Stewart Morris Murphy Cook Rogers Morgan Cooper Reed
    Bailey Kelly Howard Ward Richardson Watson Brooks Wood Bennett Gray Hughes Price Sanders Myers O'Brien
    Müller Kowalski Rossi Schmidt Okafor Mensah Tanaka Silva Novak Ivanov Cohen Haddad Larsen Dubois
    MacDonald Van_Dijk De_Luca Fernández Sullivan Fischer Yilmaz Sharma Park Costa O'Connor Lindqvist
""")
STREETS = words("""
    Main Oak Park Maple High Church Cedar Mill Lake Hill Pine Elm Station School River Walnut Spring
    North Meadow Forest Bridge Market Willow Sunset Orchard Chestnut Valley Union Garden Harbor Birch
    Prospect Ridge Water Grove Franklin Highland Railroad College Liberty Cherry Laurel Canal Quarry
""")
STREET_KINDS = spellings("Street=St Road=Rd Avenue=Ave Drive=Dr Lane=Ln Court=Ct Place=Pl Boulevard=Blvd")
TOWNS = words("""
    Springfield Riverton Fairview Lakewood Georgetown Ashford Milton Kingsport Oakdale Newbridge Clayton
    Port_Ellis Mount_Vernon Westbrook Greenfield Saint_Albans Northgate Brookhaven Fort_Mason Eastwick
""")
TOWN_ENDS = words("ton ville field burg ford port wood dale mouth bury haven bridge")
# Reserved for examples, so that no invented address reaches a real person.
MAIL_DOMAINS = words("example.com example.net example.org mail.example post.example inbox.example")
MONTHS = words("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec")

NAME_STARTS = words("""
    Ab Ad Al And Ash Bal Bar Beck Bel Ber Bland Bor Brad Bran Cal Car Cav Chal Col Cor Crom Dal Dar Del Dob
    Dor Dun Eld Ell Esp Fal Far Fen Fitz Gal Gar Gil Gor Grim Hal Har Hen Hol Hud Ing Ish Jal Jen Jor Kal
    Kar Kel Kor Kum Lam Lar Lind Lor Mad Mal Mar Mel Mor Nak Nav Nor Ok Ol Os Pal Pem Pet Pol Quin Rad Ram
    Ren Ros Rud Sal San Sel Shel Sor Stan Tal Tam Thorn Tor Ul Val Ver Vol Wal Wen Whit Win Yam Yor Zal Zim
""")
NAME_MIDDLES = words("a e i o an en in on ar er or al el il am em at et ic is os ud av ev ab og un ur")
NAME_ENDS = words("""
    son sen man er ley ton ford ski ova ez ini elli berg stein ard ett ins ano ura oto ian ov escu is
    worth by ock ing ham quist ado eau ich ak ani wood
""")
GIVEN_NAME_ENDS = words("a ia o an en ina ette el ie us ita on ara is")
