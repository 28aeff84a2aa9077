        <daemon>
            <cmd>script_validator --app evoconv --init_script "evoconv_validate files"</cmd>
        </daemon>
        <daemon>
            <cmd>script_assimilator --app evoconv --script "evoconv_assimilate wu_name files"</cmd>
        </daemon>
