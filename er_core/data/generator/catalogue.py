"""Words for invented products. The brands are made up."""

from er_core.data.generator.words import spellings, words

BRANDS = words("""
    Veltrona Korvix Brightoak Nimbera Altavolt Quorra Sundrel Ironleaf Zephora Maxtell Norvane Pixelon
    Tundrix Calmora Redwick Ostrava_Labs Blue_Heron Fennic Lumetra Grayson_&_Pike
""")
BRAND_ENDS = words("ix ex ora tek ion ica tron ware o ia")
SERIES = words("""
    Pro Classic Ultra Essential Elite Compact Prime Air Studio Flex Nova Edge Sport Pulse Core Vista Terra
    Swift Summit Echo Aero Breeze Orbit Zen Atlas Halo Spark Drift Vertex Nomad Fusion Crest Glide Apex
""")
COLORS = spellings("""
    Black=Blk White=Wht Silver=Slvr Gray=Grey Blue=Blu Red=Rd Green=Grn Yellow=Ylw Pink=Pnk Orange=Org
""")
FEATURES = words("""
    energy_saving two_year_warranty easy_to_clean quiet_operation quick_setup lightweight water_resistant
    recycled_materials travel_case_included scratch_resistant auto_shut-off heavy_duty slim_design
    fast_charging non-slip_base gift_box wall_mountable low_power_mode reinforced_corners tool-free_assembly
""")
SALES_TALK = words("New Genuine Free_Shipping Sale Retail_Box 1-Pack Best_Seller In_Stock")

# Name, another name, category, unit, the usual price of the smallest size, and four sizes.
PRODUCT_TYPES = (
    ("Laptop", "Notebook Computer", "Computers", "inch", 620, ("13.3", "14", "15.6", "17")),
    ("USB Flash Drive", "Memory Stick", "Storage", "GB", 9, ("32", "64", "128", "256")),
    ("Monitor", "LED Display", "Computers", "inch", 140, ("22", "24", "27", "32")),
    ("External Hard Drive", "Portable HDD", "Storage", "TB", 55, ("1", "2", "4", "8")),
    ("Television", "Smart TV", "Video", "inch", 280, ("43", "50", "55", "65")),
    ("Bluetooth Speaker", "Wireless Spkr", "Audio", "W", 35, ("10", "20", "40", "60")),
    ("HDMI Cable", "HDMI Cord", "Video", "ft", 7, ("3", "6", "10", "25")),
    ("Power Bank", "Portable Charger", "Phones", "mAh", 19, ("5000", "10000", "20000", "26800")),
    ("Smartphone", "Mobile Phone", "Phones", "GB", 330, ("64", "128", "256", "512")),
    ("Electric Kettle", "Water Boiler", "Kitchen", "L", 24, ("1", "1.2", "1.5", "1.7")),
    ("Blender", "Smoothie Maker", "Kitchen", "W", 45, ("500", "700", "900", "1200")),
    ("Cordless Drill", "Drill Driver", "Tools", "V", 60, ("12", "18", "20", "24")),
    ("Backpack", "Rucksack", "Outdoors", "L", 38, ("20", "28", "35", "50")),
    ("Water Bottle", "Drinking Flask", "Outdoors", "oz", 12, ("12", "18", "24", "32")),
    ("Frying Pan", "Skillet", "Kitchen", "inch", 22, ("8", "10", "12", "14")),
    ("Desk Lamp", "Table Light", "Home", "W", 21, ("5", "8", "12", "15")),
)
# What follows the number, in three shops.
UNIT_SPELLINGS = {
    "inch": (" inch", '"', "-in"),
    "GB": (" GB", "GB", " Gigabyte"),
    "TB": (" TB", "TB", "000 GB"),
    "W": (" W", "W", " Watt"),
    "ft": (" ft", "ft", " Feet"),
    "mAh": (" mAh", "mAh", "-mAh"),
    "L": (" L", "L", " Liter"),
    "V": (" V", "V", "-Volt"),
    "oz": (" oz", "oz", " Ounce"),
}
